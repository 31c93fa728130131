package org.tensorite;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A tensor that owns its data. Its shape and type stay readable after it is closed. */
final class EagerTensor extends Tensor {
    /** The tensors made in the innermost {@code tidy} of each thread. */
    private static final ThreadLocal<List<Tensor>> SCOPE = new ThreadLocal<>();

    private final long handle;
    private final Layout layout;
    private final Lifetime lifetime;
    /** The native block that keeps lent memory in place; it is dropped with the tensor. */
    private final AtomicReference<Long> block = new AtomicReference<>();
    private Region memory;

    /** Takes over a native tensor. */
    EagerTensor(long handle) {
        this.handle = handle;
        this.layout = Layout.decode(Native.tensorLayout(handle));
        AtomicReference<Long> lent = block;
        this.lifetime = new Lifetime("the tensor", layout.type().bytes(layout.count()), () -> {
            if (lent.get() != null) {
                Native.drop(lent.get());
            }
            Native.drop(handle);
        });
        List<Tensor> scope = SCOPE.get();
        if (scope != null) {
            scope.add(this);
        }
    }

    /** A new tensor whose zeros {@code fill} overwrites. */
    static Tensor filled(DataType type, long[] shape, Consumer<Region> fill) {
        EagerTensor tensor = (EagerTensor) zeros(type, shape);
        // Not lending the memory lets later reshapes and slices share it.
        Region memory = Region.ofBlock("the tensor", type, tensor.length(), Native.tensorBlock(tensor.handle, false));
        try {
            fill.accept(memory);
            return tensor;
        } catch (RuntimeException failure) {
            tensor.close();
            throw failure;
        } finally {
            memory.lifetime.close();
        }
    }

    /** Takes over a native tensor, and keeps only its elements. */
    static DataBuffer intoBuffer(long handle) {
        try {
            Layout layout = Layout.decode(Native.tensorLayout(handle));
            long block = Native.tensorBlock(handle, true);
            return DataBuffer.over(Region.ofBlock("the buffer", layout.type(), layout.count(), block));
        } finally {
            Native.drop(handle);
        }
    }

    static Tensor tidied(Supplier<Tensor> body) {
        List<Tensor> outer = SCOPE.get();
        List<Tensor> made = new ArrayList<>();
        SCOPE.set(made);
        Tensor result = null;
        try {
            result = body.get();
            return result;
        } finally {
            SCOPE.set(outer);
            for (Tensor tensor : made) {
                if (tensor != result) {
                    tensor.close();
                } else if (outer != null) {
                    outer.add(tensor);
                }
            }
        }
    }

    @Override
    Layout layout() {
        return layout;
    }

    @Override
    Loan lend() {
        lifetime.retain();
        return new Loan(handle, lifetime::release);
    }

    @Override
    synchronized Region memory() {
        lifetime.retain();
        try {
            if (memory == null) {
                long lent = Native.tensorBlock(handle, true);
                block.set(lent);
                memory = new Region(layout.type(), layout.count(), Native.blockBytes(lent), Native.blockAddress(lent),
                        Region.Backing.OWN, lifetime);
            }
            return memory;
        } finally {
            lifetime.release();
        }
    }

    @Override
    public void close() {
        lifetime.close();
    }
}
