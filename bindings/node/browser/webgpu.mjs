// Runs the engine's plans on a WebGPU device. crates/backend-gpu/src/hosted.rs is the other half.

/** @typedef {[offset: number, size: number]} Span */
/** @typedef {[device: Span, host: Span]} Transfer */
/** @typedef {{ source: string, parameters: Span, bindings: (Span | number)[], workgroups: [number, number] }} Dispatch */
/**
 * @typedef {{
 *   dispatches: Dispatch[], parameters: number, inputs: Transfer[], outputs: Transfer[], hasFault: boolean,
 *   arenaLength: number, outputLength: number, pageStep: number, bound?: { to: Arena, groups: GPUBindGroup[] },
 * }} Plan
 */

const LIMITS = /** @type {const} */ (['maxBufferSize', 'maxStorageBufferBindingSize', 'maxStorageBuffersPerShaderStage', 'maxComputeWorkgroupsPerDimension']);
const ERRORS = /** @type {const} */ (['validation', 'internal', 'out-of-memory']);
// The bits of GPUBufferUsage.
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE] = [1, 4, 8, 64, 128];

/** Each page holds the tensors that start in it. It is twice as long as the longest, so none has to straddle two. */
class Arena {
  /** @param {GPUDevice} device @param {number} usage @param {number} length @param {number} step */
  constructor(device, usage, length, step) {
    this.length = length;
    this.step = step;
    this.pages = Array.from({ length: Math.ceil(length / step) }, (_, page) => device.createBuffer({ size: Math.min(length - page * step, 2 * step), usage }));
  }

  /** @param {Span} span */
  slice([offset, size]) {
    return { buffer: this.pages[Math.floor(offset / this.step)], offset: offset % this.step, size };
  }

  destroy() {
    for (const page of this.pages) page.destroy();
  }
}

/** One model's device, so that closing it frees everything. */
export class WebGpu {
  /** @type {string | undefined} Why the device can no longer be trusted. */
  failure;

  #device;

  #memory;

  /** @type {Map<number, any>} Buffers and plans. */
  #handles = new Map();

  #nextHandle = 1;

  /** @type {Map<string, GPUComputePipeline>} By their source. */
  #pipelines = new Map();

  #arena;

  #downloads;

  /** @param {WebAssembly.Memory} memory */
  static async open(memory) {
    const missing = (/** @type {string} */ cause) => new Error(`a GPU was asked for, but none can be used: ${cause}`);
    const adapter = await globalThis.navigator?.gpu?.requestAdapter({ powerPreference: 'high-performance' });
    if (!adapter) throw missing('this page has no WebGPU adapter');
    if (!('Suspending' in WebAssembly)) throw missing('this browser lacks JavaScript Promise Integration for WebAssembly');
    if (!navigator.gpu.wgslLanguageFeatures.has('packed_4x8_integer_dot_product')) throw missing("this browser's WGSL lacks packed dot products");
    return new WebGpu(await adapter.requestDevice({ requiredLimits: Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]])) }), memory);
  }

  /** @param {GPUDevice} device @param {WebAssembly.Memory} memory */
  constructor(device, memory) {
    this.#device = device;
    this.#memory = memory;
    this.#arena = new Arena(device, STORAGE, 0, 1);
    this.#downloads = this.#arena;
    device.lost.then(({ message }) => { this.failure ??= `the device is lost (${message})`; });
    for (const filter of ERRORS) device.pushErrorScope(filter);
  }

  close() {
    this.#device.destroy();
  }

  /** Addresses arrive as signed numbers. */
  imports() {
    const bytes = (/** @type {number} */ at, /** @type {number} */ length) => new Uint8Array(this.#memory.buffer, at >>> 0, length);
    /** @type {Record<string, (...numbers: number[]) => unknown>} */
    const imports = {
      limit: (position) => this.#device.limits[LIMITS[position]],
      upload: (at, length) => {
        const buffer = this.#device.createBuffer({ size: Math.ceil(length / 16) * 16, usage: STORAGE | UNIFORM | COPY_DST });
        this.#write({ buffer, offset: 0 }, bytes(at, length));
        return this.#hold(buffer);
      },
      load: (at, length) => this.#hold(JSON.parse(new TextDecoder().decode(bytes(at, length)))),
      release: (handle) => {
        this.#handles.get(handle).destroy?.();
        this.#handles.delete(handle);
      },
      write: (handle, input, at, length) => {
        const plan = this.#reserved(handle);
        this.#write(this.#arena.slice(plan.inputs[input][0]), bytes(at, length));
      },
      submit: new (/** @type {any} */ (WebAssembly).Suspending)((/** @type {number} */ handle) => this.#submit(handle)),
      read: (handle, output, at, length) => {
        const { buffer, offset, size } = this.#downloads.slice(this.#handles.get(handle).outputs[output][1]);
        bytes(at, length).set(new Uint8Array(buffer.getMappedRange(offset, size), 0, length));
      },
    };
    return imports;
  }

  /** @param {GPUBuffer | Plan} value */
  #hold(value) {
    this.#handles.set(this.#nextHandle, value);
    return this.#nextHandle++;
  }

  /** WebGPU writes whole words. @param {{ buffer: GPUBuffer, offset: number }} target @param {Uint8Array<ArrayBuffer>} bytes */
  #write({ buffer, offset }, bytes) {
    const [whole, last] = [bytes.length - (bytes.length % 4), new Uint8Array(4)];
    last.set(bytes.subarray(whole));
    this.#device.queue.writeBuffer(buffer, offset, bytes, 0, whole);
    if (whole < bytes.length) this.#device.queue.writeBuffer(buffer, offset + whole, last);
  }

  /** Grows the arenas to what a plan needs. @param {number} handle @returns {Plan} */
  #reserved(handle) {
    const plan = this.#handles.get(handle);
    /** @type {(old: Arena, usage: number, length: number) => Arena} */
    const grown = (old, usage, length) => {
      if (length <= old.length) return old;
      old.destroy();
      return new Arena(this.#device, usage, length, plan.pageStep);
    };
    this.#arena = grown(this.#arena, STORAGE | COPY_SRC | COPY_DST, plan.arenaLength);
    this.#downloads = grown(this.#downloads, MAP_READ | COPY_DST, plan.outputLength);
    return plan;
  }

  /** @param {Dispatch} dispatch */
  #pipeline({ source }) {
    const pipeline = this.#pipelines.get(source)
      ?? this.#device.createComputePipeline({ layout: 'auto', compute: { module: this.#device.createShaderModule({ code: source }) } });
    this.#pipelines.set(source, pipeline);
    return pipeline;
  }

  /** @param {Plan} plan @param {Dispatch} dispatch */
  #bind(plan, dispatch) {
    const [offset, size] = dispatch.parameters;
    const tensors = dispatch.bindings.map((own) => (typeof own === 'number' ? { buffer: this.#handles.get(own) } : this.#arena.slice(own)));
    const entries = [{ buffer: this.#handles.get(plan.parameters), offset, size }, ...tensors].map((resource, binding) => ({ binding, resource }));
    return this.#device.createBindGroup({ layout: this.#pipeline(dispatch).getBindGroupLayout(0), entries });
  }

  /** @param {Plan} plan */
  #encode(plan) {
    if (plan.bound?.to !== this.#arena) plan.bound = { to: this.#arena, groups: plan.dispatches.map((dispatch) => this.#bind(plan, dispatch)) };
    const encoder = this.#device.createCommandEncoder();
    if (plan.hasFault) {
      const { buffer, offset, size } = this.#arena.slice(plan.outputs[plan.outputs.length - 1][0]);
      encoder.clearBuffer(buffer, offset, size);
    }
    const pass = encoder.beginComputePass();
    for (const [index, dispatch] of plan.dispatches.entries()) {
      pass.setPipeline(this.#pipeline(dispatch));
      pass.setBindGroup(0, plan.bound.groups[index]);
      pass.dispatchWorkgroups(...dispatch.workgroups);
    }
    pass.end();
    for (const [device, host] of plan.outputs) {
      const [from, to] = [this.#arena.slice(device), this.#downloads.slice(host)];
      encoder.copyBufferToBuffer(from.buffer, from.offset, to.buffer, to.offset, from.size);
    }
    return encoder.finish();
  }

  /** Gives 1 once the outputs can be read, or 0. @param {number} handle */
  async #submit(handle) {
    try {
      const plan = this.#reserved(handle);
      for (const page of this.#downloads.pages) page.unmap();
      this.#device.queue.submit([this.#encode(plan)]);
      const errors = ERRORS.map(() => this.#device.popErrorScope());
      for (const filter of ERRORS) this.#device.pushErrorScope(filter);
      const mapped = Promise.all(this.#downloads.pages.map((page) => page.mapAsync(MAP_READ)));
      await Promise.allSettled([mapped]);
      this.failure ??= (await Promise.all(errors)).find(Boolean)?.message;
      await mapped;
    } catch (/** @type {any} */ error) {
      this.failure ??= error.message;
    }
    return Number(!this.failure);
  }
}
