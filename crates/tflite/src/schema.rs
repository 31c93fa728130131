//! The tables of a .tflite file, each with its fields in the order in which they are numbered.
//!
//! A field that is [`Unread`] cannot change a result here, and the comment above it says why.

use crate::flatbuffer::{Layout, List, Nested, Text, Unread, tables};

tables! {
    STRUCTURE;
    model "Model" {
        VERSION: u32, OPERATOR_CODES: List<Nested>, SUBGRAPHS: List<Nested>, DESCRIPTION: Unread, BUFFERS: List<Nested>,
        METADATA_BUFFER: Unread, METADATA: List<Nested>, SIGNATURE_DEFS: List<Nested>,
        // A tensor that uses these is refused.
        EXTERNAL_BUFFER_GROUPS: Unread, EXTERNAL_BUFFERS: Unread,
    }
    buffer "Buffer" { DATA: List<u8>, OFFSET: u64, SIZE: u64 }
    metadata_entry "Metadata" { NAME: Text, BUFFER: u32 }
    signature "SignatureDef" {
        INPUTS: List<Nested>, OUTPUTS: List<Nested>, SIGNATURE_KEY: Text, RETIRED_TAG: Unread, SUBGRAPH_INDEX: u32,
    }
    tensor_map "TensorMap" { NAME: Text, TENSOR_INDEX: u32 }
    subgraph "SubGraph" {
        TENSORS: List<Nested>, INPUTS: List<i32>, OUTPUTS: List<i32>, OPERATORS: List<Nested>, NAME: Text,
        DEBUG_METADATA_INDEX: Unread,
    }
    operator_code "OperatorCode" { DEPRECATED_BUILTIN_CODE: i8, CUSTOM_CODE: Text, VERSION: i32 = 1, BUILTIN_CODE: i32 }
    operator "Operator" {
        OPCODE_INDEX: u32, INPUTS: List<i32>, OUTPUTS: List<i32>, BUILTIN_OPTIONS_TYPE: u8, BUILTIN_OPTIONS: Nested,
        CUSTOM_OPTIONS: List<u8>,
        // There is one format, and each op's definition says which inputs it overwrites.
        CUSTOM_OPTIONS_FORMAT: Unread, MUTATING_VARIABLE_INPUTS: Unread,
        INTERMEDIATES: List<i32>, LARGE_CUSTOM_OPTIONS_OFFSET: u64, LARGE_CUSTOM_OPTIONS_SIZE: u64,
        BUILTIN_OPTIONS_2_TYPE: u8, BUILTIN_OPTIONS_2: Nested, DEBUG_METADATA_INDEX: Unread,
    }
    tensor "Tensor" {
        SHAPE: List<i32>, TYPE: i8, BUFFER: u32, NAME: Text, QUANTIZATION: Nested, IS_VARIABLE: bool, SPARSITY: Nested,
        SHAPE_SIGNATURE: List<i32>,
        // Ranks, and the types in a list, follow from the ops.
        HAS_RANK: Unread, VARIANT_TENSORS: Unread,
        EXTERNAL_BUFFER: u32,
    }
    quantization "QuantizationParameters" {
        // The range that was seen in calibration.
        MIN: Unread, MAX: Unread,
        SCALE: List<f32>, ZERO_POINT: List<i64>, DETAILS_TYPE: u8 where 0..=3, DETAILS: Nested, QUANTIZED_DIMENSION: i32,
    }
    blockwise "BlockwiseQuantization" { SCALES: i32, ZERO_POINTS: i32, BLOCK_SIZE: i32, BLOCK_SHAPE: List<i32> }
    sparsity "SparsityParameters" { TRAVERSAL_ORDER: List<u32>, BLOCK_MAP: List<u32>, DIM_METADATA: List<Nested> }
    dimension "DimensionMetadata" {
        FORMAT: i8 where 0..=1, DENSE_SIZE: i32, ARRAY_SEGMENTS_TYPE: u8, ARRAY_SEGMENTS: Nested, ARRAY_INDICES_TYPE: u8,
        ARRAY_INDICES: Nested,
    }
    int32_vector "Int32Vector" { VALUES: List<u32> }
    uint16_vector "Uint16Vector" { VALUES: List<u16> }
    uint8_vector "Uint8Vector" { VALUES: List<u8> }
}

// Most unread options repeat what the op's tensors say: their types, shapes or number. The others have a comment.
tables! {
    OPTIONS;
    1 => conv_2d "Conv2DOptions" {
        PADDING: i8 where 0..=1, STRIDE_W: i32, STRIDE_H: i32, FUSED_ACTIVATION_FUNCTION: i8, DILATION_W_FACTOR: i32 = 1,
        DILATION_H_FACTOR: i32 = 1, QUANTIZED_BIAS_TYPE: Unread,
    }
    2 => depthwise_conv_2d "DepthwiseConv2DOptions" {
        PADDING: i8 where 0..=1, STRIDE_W: i32, STRIDE_H: i32, DEPTH_MULTIPLIER: Unread, FUSED_ACTIVATION_FUNCTION: i8,
        DILATION_W_FACTOR: i32 = 1, DILATION_H_FACTOR: i32 = 1,
    }
    4 => lsh_projection "LSHProjectionOptions" { TYPE: i8 where 1..=2 }
    5 => pool_2d "Pool2DOptions" {
        PADDING: i8 where 0..=1, STRIDE_W: i32, STRIDE_H: i32, FILTER_WIDTH: i32, FILTER_HEIGHT: i32,
        FUSED_ACTIVATION_FUNCTION: i8,
    }
    6 => svdf "SVDFOptions" { RANK: i32, FUSED_ACTIVATION_FUNCTION: i8, ASYMMETRIC_QUANTIZE_INPUTS: bool }
    7 => rnn "RNNOptions" { FUSED_ACTIVATION_FUNCTION: i8, ASYMMETRIC_QUANTIZE_INPUTS: bool }
    8 => fully_connected "FullyConnectedOptions" {
        FUSED_ACTIVATION_FUNCTION: i8, WEIGHTS_FORMAT: i8 where 0..=1, KEEP_NUM_DIMS: bool,
        ASYMMETRIC_QUANTIZE_INPUTS: bool, QUANTIZED_BIAS_TYPE: Unread, QUANT_SPEC: List<u8>,
    }
    9 => softmax "SoftmaxOptions" { BETA: f32 }
    10 => concatenation "ConcatenationOptions" { AXIS: i32, FUSED_ACTIVATION_FUNCTION: i8 }
    // The second field, here and in `sub`, picks between two kernels for the same sum.
    11 => add "AddOptions" { FUSED_ACTIVATION_FUNCTION: i8, POT_SCALE_INT16: Unread }
    12 => l2_norm "L2NormOptions" { FUSED_ACTIVATION_FUNCTION: i8 }
    13 => local_response "LocalResponseNormalizationOptions" { RADIUS: i32, BIAS: f32, ALPHA: f32, BETA: f32 }
    14 => lstm "LSTMOptions" {
        FUSED_ACTIVATION_FUNCTION: i8, CELL_CLIP: f32, PROJ_CLIP: f32, KERNEL_TYPE: i8 where 0..=1,
        ASYMMETRIC_QUANTIZE_INPUTS: bool,
    }
    15 => resize_bilinear "ResizeBilinearOptions" {
        RETIRED_HEIGHT: Unread, RETIRED_WIDTH: Unread, ALIGN_CORNERS: bool, HALF_PIXEL_CENTERS: bool,
    }
    17 => reshape "ReshapeOptions" { NEW_SHAPE: List<i32> }
    18 => skip_gram "SkipGramOptions" { NGRAM_SIZE: i32, MAX_SKIP_SIZE: i32, INCLUDE_ALL_NGRAMS: bool }
    19 => space_to_depth "SpaceToDepthOptions" { BLOCK_SIZE: i32 }
    20 => embedding_lookup_sparse "EmbeddingLookupSparseOptions" { COMBINER: i8 where 0..=2 }
    21 => mul "MulOptions" { FUSED_ACTIVATION_FUNCTION: i8 }
    23 => gather "GatherOptions" { AXIS: i32, BATCH_DIMS: i32 }
    27 => reducer "ReducerOptions" { KEEP_DIMS: bool }
    28 => sub "SubOptions" { FUSED_ACTIVATION_FUNCTION: i8, POT_SCALE_INT16: Unread }
    29 => div "DivOptions" { FUSED_ACTIVATION_FUNCTION: i8 }
    30 => squeeze "SqueezeOptions" { SQUEEZE_DIMS: List<i32> }
    31 => sequence_rnn "SequenceRNNOptions" {
        TIME_MAJOR: bool, FUSED_ACTIVATION_FUNCTION: i8, ASYMMETRIC_QUANTIZE_INPUTS: bool,
    }
    32 => strided_slice "StridedSliceOptions" {
        BEGIN_MASK: i32, END_MASK: i32, ELLIPSIS_MASK: i32, NEW_AXIS_MASK: i32, SHRINK_AXIS_MASK: i32, OFFSET: bool,
    }
    35 => split "SplitOptions" { NUM_SPLITS: Unread }
    37 => cast "CastOptions" { IN_DATA_TYPE: Unread, OUT_DATA_TYPE: Unread }
    40 => arg_max "ArgMaxOptions" { OUTPUT_TYPE: Unread }
    49 => transpose_conv "TransposeConvOptions" {
        PADDING: i8 where 0..=1, STRIDE_W: i32, STRIDE_H: i32, FUSED_ACTIVATION_FUNCTION: i8, QUANTIZED_BIAS_TYPE: Unread,
    }
    // LiteRT does not read this one either.
    50 => sparse_to_dense "SparseToDenseOptions" { VALIDATE_INDICES: Unread }
    55 => shape "ShapeOptions" { OUT_TYPE: Unread }
    57 => arg_min "ArgMinOptions" { OUTPUT_TYPE: Unread }
    58 => fake_quant "FakeQuantOptions" { MIN: f32, MAX: f32, NUM_BITS: i32, NARROW_RANGE: bool }
    59 => pack "PackOptions" { VALUES_COUNT: Unread, AXIS: i32 }
    61 => one_hot "OneHotOptions" { AXIS: i32 }
    64 => unpack "UnpackOptions" { NUM: Unread, AXIS: i32 }
    69 => bidirectional_lstm "BidirectionalSequenceLSTMOptions" {
        FUSED_ACTIVATION_FUNCTION: i8, CELL_CLIP: f32, PROJ_CLIP: f32, MERGE_OUTPUTS: bool, TIME_MAJOR: bool = 1,
        ASYMMETRIC_QUANTIZE_INPUTS: bool,
    }
    70 => bidirectional_rnn "BidirectionalSequenceRNNOptions" {
        TIME_MAJOR: bool, FUSED_ACTIVATION_FUNCTION: i8, MERGE_OUTPUTS: bool, ASYMMETRIC_QUANTIZE_INPUTS: bool,
    }
    71 => sequence_lstm "UnidirectionalSequenceLSTMOptions" {
        FUSED_ACTIVATION_FUNCTION: i8, CELL_CLIP: f32, PROJ_CLIP: f32, TIME_MAJOR: bool, ASYMMETRIC_QUANTIZE_INPUTS: bool,
        DIAGONAL_RECURRENT_TENSORS: Unread,
    }
    74 => resize_nearest "ResizeNearestNeighborOptions" { ALIGN_CORNERS: bool, HALF_PIXEL_CENTERS: bool }
    75 => leaky_relu "LeakyReluOptions" { ALPHA: f32 }
    77 => mirror_pad "MirrorPadOptions" { MODE: i8 where 0..=1 }
    79 => split_v "SplitVOptions" { NUM_SPLITS: Unread }
    80 => unique "UniqueOptions" { IDX_OUT_TYPE: Unread }
    87 => reverse_sequence "ReverseSequenceOptions" { SEQ_DIM: i32, BATCH_DIM: i32 }
    92 => if_else "IfOptions" { THEN_SUBGRAPH_INDEX: i32, ELSE_SUBGRAPH_INDEX: i32 }
    93 => while_loop "WhileOptions" { COND_SUBGRAPH_INDEX: i32, BODY_SUBGRAPH_INDEX: i32 }
    94 => depth_to_space "DepthToSpaceOptions" { BLOCK_SIZE: i32 }
    // XNNPACK, LiteRT's default, quantizes the input asymmetrically whatever the last field says.
    101 => batch_matmul "BatchMatMulOptions" { ADJ_X: bool, ADJ_Y: bool, ASYMMETRIC_QUANTIZE_INPUTS: Unread }
    102 => cumsum "CumsumOptions" { EXCLUSIVE: bool, REVERSE: bool }
    103 => call_once "CallOnceOptions" { INIT_SUBGRAPH_INDEX: i32 }
    106 => conv_3d "Conv3DOptions" {
        PADDING: i8 where 0..=1, STRIDE_D: i32, STRIDE_W: i32, STRIDE_H: i32, FUSED_ACTIVATION_FUNCTION: i8,
        DILATION_D_FACTOR: i32 = 1, DILATION_W_FACTOR: i32 = 1, DILATION_H_FACTOR: i32 = 1,
    }
    107 => hashtable "HashtableOptions" { TABLE_ID: i32, KEY_DTYPE: Unread, VALUE_DTYPE: Unread }
    111 => var_handle "VarHandleOptions" { CONTAINER: Text, SHARED_NAME: Text }
    114 => random "RandomOptions" { SEED: i64, SEED2: i64 }
    115 => bucketize "BucketizeOptions" { BOUNDARIES: List<f32> }
    116 => gelu "GeluOptions" { APPROXIMATE: bool }
}

// What is said to be sorted or unique only allows a faster kernel.
tables! {
    OPTIONS_2;
    7 => hlo_scatter "StablehloScatterOptions" {
        INDICES_ARE_SORTED: Unread, UPDATE_WINDOW_DIMS: List<i64>, INSERTED_WINDOW_DIMS: List<i64>,
        SCATTER_DIMS_TO_OPERAND_DIMS: List<i64>, INDEX_VECTOR_DIM: i64, UNIQUE_INDICES: Unread,
        UPDATE_COMPUTATION_SUBGRAPH_INDEX: i32,
    }
    10 => hlo_pad "StablehloPadOptions" {
        EDGE_PADDING_LOW: List<i64>, EDGE_PADDING_HIGH: List<i64>, INTERIOR_PADDING: List<i64>,
    }
    13 => hlo_reduce_window "StablehloReduceWindowOptions" {
        WINDOW_DIMENSIONS: List<i64>, WINDOW_STRIDES: List<i64>, BASE_DILATIONS: List<i64>, WINDOW_DILATIONS: List<i64>,
        PADDING: List<i64>, BODY_SUBGRAPH_INDEX: i32,
    }
    16 => hlo_gather "StablehloGatherOptions" {
        OFFSET_DIMS: List<i64>, COLLAPSED_SLICE_DIMS: List<i64>, START_INDEX_MAP: List<i64>, INDEX_VECTOR_DIM: i64,
        SLICE_SIZES: List<i64>, INDICES_ARE_SORTED: Unread,
    }
    19 => hlo_rng "StablehloRngBitGeneratorOptions" { ALGORITHM: i8 where 0..=2 }
    20 => reduce_window "ReduceWindowOptions" { REDUCE_FUNCTION: i32 }
    // The decomposition alone defines a composite.
    21 => hlo_composite "StableHLOCompositeOptions" {
        NAME: Text, DECOMPOSITION_SUBGRAPH_INDEX: i32, COMPOSITE_ATTRIBUTES: Unread,
        COMPOSITE_ATTRIBUTES_FORMAT: Unread, VERSION: Unread,
    }
    23 => hlo_case "StablehloCaseOptions" { BRANCH_SUBGRAPH_INDICES: List<i32> }
}

// The tables of the TFLITE_METADATA buffer, up to the last field that is read. None changes a result.
tables! {
    METADATA;
    model_metadata "ModelMetadata" {
        NAME: Text, DESCRIPTION: Text, VERSION: Text, SUBGRAPH_METADATA: List<Nested>, AUTHOR: Text, LICENSE: Text,
    }
    subgraph_metadata "SubGraphMetadata" {
        NAME: Unread, DESCRIPTION: Unread, INPUT_TENSOR_METADATA: List<Nested>, OUTPUT_TENSOR_METADATA: List<Nested>,
        ASSOCIATED_FILES: Unread, INPUT_PROCESS_UNITS: Unread, OUTPUT_PROCESS_UNITS: Unread, INPUT_TENSOR_GROUPS: Unread,
        OUTPUT_TENSOR_GROUPS: Unread, CUSTOM_METADATA: List<Nested>,
    }
    tensor_metadata "TensorMetadata" {
        NAME: Text, DESCRIPTION: Text, DIMENSION_NAMES: Unread, CONTENT: Nested, PROCESS_UNITS: List<Nested>,
        STATS: Unread, ASSOCIATED_FILES: List<Nested>,
    }
    content "Content" { CONTENT_PROPERTIES_TYPE: u8, CONTENT_PROPERTIES: Nested }
    audio_properties "AudioProperties" { SAMPLE_RATE: u32, CHANNELS: u32 }
    process_unit "ProcessUnit" { OPTIONS_TYPE: u8, OPTIONS: Nested }
    normalization "NormalizationOptions" { MEAN: List<f32>, STD: List<f32> }
    associated_file "AssociatedFile" { NAME: Text, DESCRIPTION: Unread, TYPE: i8, LOCALE: Text }
    custom_metadata "CustomMetadata" { NAME: Text, DATA: List<u8> }
}

// The tables of MediaPipe's DETECTOR_METADATA, which is one entry of custom metadata.
tables! {
    DETECTOR;
    detector "ObjectDetectorOptions" {
        MIN_PARSER_VERSION: Unread, SSD_ANCHORS_OPTIONS: Nested, TENSORS_DECODING_OPTIONS: Nested,
    }
    anchor_options "SsdAnchorsOptions" { FIXED_ANCHORS_SCHEMA: Nested }
    anchor_list "FixedAnchorsSchema" { ANCHORS: List<Nested> }
    anchor "FixedAnchor" { X_CENTER: f32, Y_CENTER: f32, WIDTH: f32, HEIGHT: f32 }
    decoding "TensorsDecodingOptions" {
        NUM_CLASSES: i32, NUM_BOXES: Unread, NUM_COORDS: i32, KEYPOINT_COORD_OFFSET: i32, NUM_KEYPOINTS: i32,
        NUM_VALUES_PER_KEYPOINT: i32, X_SCALE: f32, Y_SCALE: f32, W_SCALE: f32, H_SCALE: f32,
        APPLY_EXPONENTIAL_ON_BOX_SIZE: bool, SIGMOID_SCORE: bool,
    }
}

/// The layout with this code in one of the two unions of options. One that is not listed has no field that we know.
pub fn options_layout(union: &'static [Layout], code: u8) -> &'static Layout {
    const EMPTY: Layout = Layout { code: 0, name: "options", fields: &[] };
    union.iter().find(|layout| layout.code == code).unwrap_or(&EMPTY)
}

// The header of a .litertlm file.
tables! {
    BUNDLE;
    bundle_header "LiteRTLMMetaData" { SYSTEM_METADATA: Unread, SECTION_METADATA: Nested }
    bundle_sections "SectionMetadata" { OBJECTS: List<Nested> }
    bundle_section "SectionObject" { ITEMS: List<Nested>, BEGIN_OFFSET: u64, END_OFFSET: u64, DATA_TYPE: u8 }
    bundle_entry "KeyValuePair" { KEY: Text, VALUE_TYPE: u8, VALUE: Nested }
    bundle_text "StringValue" { VALUE: Text }
}

#[cfg(test)]
mod tests;
