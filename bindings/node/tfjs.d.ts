import type { Tensor3D, Tensor4D, io } from '@tensorflow/tfjs-core';

/**
 * Decodes a JPEG, PNG, BMP, WebP or GIF file to `[height, width, channels]`, from 0 to 255.
 * With 0 channels the file decides. A GIF has an axis of frames in front, unless `expandAnimations` is false.
 * With `uint16` the samples run to 65535, which keeps every level of a 16-bit PNG; the tensor is int32 either way.
 */
export function decodeImage(
  contents: Uint8Array, channels?: 0 | 1 | 3 | 4, dtype?: 'int32' | 'uint16', expandAnimations?: boolean,
): Tensor3D | Tensor4D;

/** What a `file://` URL stands for: it loads a model.json or its folder, and saves into a folder. */
export function fileSystem(path: string): Required<io.IOHandler>;
