package org.tensorite;

/** What a model runs on. Where none is given, the variable {@code TENSORITE_DEVICE} decides, and else it is the CPU. */
public enum Device {
    /** The processor. */
    CPU,
    /** The fastest adapter that Vulkan, Metal or DirectX 12 offers. Ops that it cannot run stay on the CPU. */
    GPU;

    /** The engine's name for a device, and an empty one for null. */
    static String nameOf(Device device) {
        return device == null ? "" : device.name();
    }
}
