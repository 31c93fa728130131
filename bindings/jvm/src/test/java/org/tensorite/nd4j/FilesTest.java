package org.tensorite.nd4j;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.tensorite.Tensor;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;

/** Arrays in files, to and from the real ND4J. */
class FilesTest {
    private final INDArray matrix = Nd4j.create(new float[][] {{1, 2.5f, 3}, {-4, 5, 6}});

    @TempDir
    Path folder;

    @Test
    void nd4jReadsWhatWeWriteAndWeWhatItWrites() throws IOException {
        File file = folder.resolve("array").toFile();
        for (INDArray x : List.of(matrix, matrix.transpose(), matrix.getColumn(1), matrix.castTo(DataType.LONG), matrix.gt(2), Nd4j.scalar(2.0))) {
            Nd4j.saveBinary(x, file);
            var real = org.nd4j.linalg.factory.Nd4j.readBinary(file);
            assertEquals(x.toString(), real.toString());
            org.nd4j.linalg.factory.Nd4j.saveBinary(real, file);
            assertEquals(x, Nd4j.readBinary(file));
            assertEquals(x.getDouble(x.length() / 2), Nd4j.readBinary(file).getDouble(x.length() / 2));
            Nd4j.writeAsNumpy(x, file);
            assertEquals(x, Nd4j.createFromNpyFile(file));
        }
        Nd4j.writeAsNumpy(matrix, file);
        assertEquals(matrix.toString(), org.nd4j.linalg.factory.Nd4j.createFromNpyFile(file).toString());
    }

    @Test
    void aPrivateFileStaysPrivate() throws IOException {
        var ownerOnly = PosixFilePermissions.fromString("rw-------");
        Path file = Files.createFile(folder.resolve("private.bin"), PosixFilePermissions.asFileAttribute(ownerOnly));
        Nd4j.saveBinary(Nd4j.ones(2), file.toFile());
        assertEquals(ownerOnly, Files.getPosixFilePermissions(file));
    }

    @Test
    void aFailedSaveLeavesTheOldFile() throws IOException {
        File file = folder.resolve("array.npy").toFile();
        Nd4j.writeAsNumpy(matrix, file);
        assertThrows(IllegalArgumentException.class, () -> Nd4j.writeAsNumpy(matrix.castTo(DataType.BFLOAT16), file));
        assertEquals(matrix, Nd4j.createFromNpyFile(file));
        assertEquals(List.of("array.npy"), List.of(folder.toFile().list()));
    }

    @Test
    void anArchiveGivesItsArraysByName() throws Exception {
        try (Tensor tensor = matrix.toTensor()) {
            tensor.save(folder.resolve("all.npz"));
        }
        assertEquals(List.of(matrix), List.copyOf(Nd4j.createFromNpzFile(folder.resolve("all.npz").toFile()).values()));
    }

    @Test
    void javaSerializesArrays() throws Exception {
        List<INDArray> arrays = List.of(matrix.transpose(), Nd4j.empty(), Nd4j.create(DataType.INT, 0, 2));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(arrays);
        assertEquals(arrays, new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject());
    }

    @Test
    void aTableReadsAsPeopleSaveIt() throws IOException {
        Path file = folder.resolve("table.txt");
        Files.writeString(file, "\uFEFF# weights\r\n1  2.5\t3\r\n\r\n -4 5 6e0 \r\n\r\n");
        assertEquals(matrix, Nd4j.readNumpy(file.toString()));
        Files.writeString(file, "1, 2\n3;4\n");
        String message = assertThrows(NumberFormatException.class, () -> Nd4j.readNumpy(file.toString(), ",")).getMessage();
        assertTrue(message.startsWith(file + ": line 2 is not numbers separated by \",\""), message);
    }

    @Test
    void aFileThatIsCutShortIsNamed() throws IOException {
        byte[] whole = Nd4j.toByteArray(matrix);
        Path file = folder.resolve("cut.bin");
        for (int length = 0; length < whole.length; length += 7) {
            Files.write(file, Arrays.copyOf(whole, length));
            assertTrue(assertThrows(IOException.class, () -> Nd4j.readBinary(file.toFile())).getMessage().startsWith(file + ": "));
        }
    }
}
