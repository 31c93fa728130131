/** The text of worker.mjs with its imports, which the build supplies. */
declare const WORKER_SOURCE: string;
