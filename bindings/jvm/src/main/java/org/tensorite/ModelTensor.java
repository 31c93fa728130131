package org.tensorite;

import java.nio.Buffer;
import java.util.Arrays;

/** An input or output in an interpreter's own memory. It follows resizes and runs, and belongs to the interpreter. */
final class ModelTensor extends Tensor {
    private final NativeInterpreter owner;
    private final NativeInterpreter.Entry entry;
    /** Input n is n, and output n is ~n. */
    private final int port;
    private Layout layout;
    /** The shape before the values given for the coming run, if they may have changed it. */
    private long[] earlierShape;
    private volatile Region memory;

    ModelTensor(NativeInterpreter owner, NativeInterpreter.Entry entry, int port) {
        this.owner = owner;
        this.entry = entry;
        this.port = port;
    }

    /** Forgets what may be out of date, and closes the windows on memory that the tensor has left. */
    void refresh() {
        layout = null;
        Region lent = memory;
        if (lent != null) {
            Layout now = present();
            if (now.address() != lent.start || now.count() != lent.length || now.type() != lent.type
                    || now.type() == DataType.STRING) {
                closeMemory();
            }
        }
    }

    void closeMemory() {
        Region lent = memory;
        memory = null;
        if (lent != null) {
            lent.lifetime.close();
        }
    }

    private Layout present() {
        if (layout == null) {
            layout = Layout.decode(Native.portLayout(owner.handle, entry.position, port));
        }
        return layout;
    }

    @Override
    Layout layout() {
        owner.enter();
        try {
            if (port < 0) {
                entry.allocate();
            }
            return present();
        } finally {
            owner.leave();
        }
    }

    @Override
    Region memory() {
        owner.enter();
        try {
            Layout now = layout();
            Region lent = memory;
            if (lent == null) {
                long block = Native.portBlock(owner.handle, entry.position, port);
                lent = Region.ofBlock("the memory that the tensor had before a resize or close", now.type(), now.count(), block);
                memory = lent;
                if (owner.lifetime.isClosed()) {
                    closeMemory();
                }
            }
            return lent;
        } finally {
            owner.leave();
        }
    }

    /** Ops work on a copy, so that their results outlive the next run. */
    @Override
    Loan lend() {
        long copy = owner.get(() -> {
            layout();
            return Native.portCopy(owner.handle, entry.position, port);
        });
        return new Loan(copy, () -> Native.drop(copy));
    }

    private long[] declaration() {
        return owner.get(() -> Native.portDeclaration(owner.handle, entry.position, port));
    }

    @Override
    public int[] shapeSignature() {
        long[] declaration = declaration();
        return Layout.narrow(Arrays.copyOfRange(declaration, 1, declaration.length));
    }

    @Override
    public int index() {
        return (int) declaration()[0];
    }

    @Override
    public String name() {
        return owner.get(() -> Native.portName(owner.handle, entry.position, port));
    }

    /** The interpreter must have been entered. */
    void resize(long[] shape) {
        if (!Arrays.equals(shape, present().shape())) {
            Native.resizeInput(owner.handle, entry.position, port, shape);
            owner.resized();
        }
    }

    /** Copies a value into this input, which takes the shape of arrays and tensors. The interpreter must have been entered. */
    void set(Object value) {
        if (value == null) {
            throw new IllegalArgumentException("it is null; invoke() runs on what the tensors already hold");
        } else if (value instanceof Buffer buffer) {
            NioCopy.write(buffer, memory());
        } else if (value instanceof Utf8Buffer strings) {
            set(strings.asString());
        } else if (value instanceof DataBuffer buffer) {
            if (buffer.dataType() != dataType()) {
                throw new IllegalArgumentException("it takes " + dataType() + ", but got " + buffer.dataType());
            }
            buffer.region.copyTo(memory());
        } else if (value instanceof Tensor tensor) {
            replace(tensor);
        } else if (dataType() == DataType.STRING && value.getClass().isArray() && Nested.carrierOf(value) == byte.class) {
            try (Tensor strings = new EagerTensor(Nested.encodeByteStrings(value))) {
                setStrings(strings);
            }
        } else {
            setArray(value);
        }
    }

    private void setArray(Object value) {
        requireCarrier(value);
        long[] shape = Nested.shapeOf(value);
        boolean single = shape.length == 0 && length() == 1;
        boolean inPlace = single || (fits(shape) && length() > 0);
        if (inPlace && dataType() != DataType.STRING) {
            Nested.write(value, memory());
            return;
        }
        // The interpreter checks a new shape against the model's, and explains what is wrong with it.
        try (Tensor given = Tensor.of(value);
                Tensor typed = given.cast(dataType());
                Tensor shaped = typed.reshape(inPlace ? present().shape() : shape)) {
            replace(shaped);
        }
    }

    /** One string fills an input of one element, whatever its shape. */
    private void setStrings(Tensor strings) {
        boolean single = strings.numDimensions() == 0 && length() == 1;
        try (Tensor shaped = strings.reshape(single ? present().shape() : strings.longShape())) {
            replace(shaped);
        }
    }

    private void replace(Tensor tensor) {
        long[] before = present().shape();
        try (Loan loan = tensor.lend()) {
            Native.setInput(owner.handle, entry.position, port, loan.handle());
        }
        earlierShape = before;
        owner.resized();
    }

    /** After a failed run, undoes the resize that a value made, so that flat arrays and buffers still fit. */
    void endRun(boolean failed) {
        long[] shape = earlierShape;
        earlierShape = null;
        if (failed && shape != null) {
            resize(shape);
        }
    }

    /** Does nothing: the tensor closes with its interpreter. */
    @Override
    public void close() {}
}
