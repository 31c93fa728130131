"""The options of LiteRT's `CompiledModel`. Only the accelerators and the number of threads have an effect."""

import enum
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Self


class HardwareAccelerator(enum.IntFlag):
    """Where a model may run. With both `GPU` and `CPU`, it is the GPU where there is one."""

    CPU = 1
    GPU = 2
    NPU = 4


class CpuKernelMode(enum.IntEnum):
    """LiteRT's sets of kernels. Tensorite has one set, which all of these choose."""

    DELEGATE = 0
    XNNPACK = 0
    REFERENCE = 1
    BUILTIN = 2


@dataclass
class CpuOptions:
    """As in LiteRT, 0 threads means one."""

    num_threads: int = 0
    kernel_mode: CpuKernelMode | None = None
    enable_ynnpack: bool = False
    xnnpack_flags: int | None = None
    xnnpack_weight_cache_path: str = ""


@dataclass
class GpuOptions:
    """Settings for LiteRT's GPU accelerator."""

    enforce_f32: bool = False
    constant_tensor_sharing: bool = False
    infinite_float_capping: bool = False
    benchmark_mode: bool = False
    allow_src_quantized_fc_conv_ops: bool = False
    hint_waiting_for_completion: bool = False


class QualcommOptions(SimpleNamespace):
    """Takes any settings for that vendor's accelerator."""


class IntelOpenVinoOptions(SimpleNamespace):
    """Takes any settings for that vendor's accelerator."""


class Options:
    """The accelerators, and the settings of each."""

    def __init__(
        self,
        hardware_accelerators: HardwareAccelerator = HardwareAccelerator.CPU,
        cpu_options: CpuOptions | None = None,
        gpu_options: GpuOptions | None = None,
        qualcomm_options: QualcommOptions | None = None,
        intel_openvino_options: IntelOpenVinoOptions | None = None,
    ) -> None:
        self.hardware_accelerators = hardware_accelerators
        self.cpu_options = cpu_options or CpuOptions()
        self.gpu_options = gpu_options or GpuOptions()
        self.qualcomm_options = qualcomm_options or QualcommOptions()
        self.intel_openvino_options = intel_openvino_options or IntelOpenVinoOptions()

    @classmethod
    def create(cls) -> Self:
        """The default options."""
        return cls()


@dataclass(frozen=True)
class EnvironmentOptions:
    """Where LiteRT looks for its plug-ins. Tensorite loads none."""

    runtime_path: str | None = None
    compiler_plugin_path: str = ""
    dispatch_library_path: str = ""
    compiler_cache_dir: str = ""


@dataclass
class Environment:
    """What LiteRT's models share. Here it holds only its options."""

    options: EnvironmentOptions = field(default_factory=EnvironmentOptions)

    @classmethod
    def create(cls, options: EnvironmentOptions | str | None = None, **paths: str) -> Self:
        """From options, a runtime's path, or the fields of `EnvironmentOptions` by keyword."""
        if isinstance(options, EnvironmentOptions):
            return cls(options)
        return cls(EnvironmentOptions(**paths) if options is None else EnvironmentOptions(options, **paths))

    def close(self) -> None:
        """There is nothing to free."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
