// Registers the TF.js back end "tensorite". The import waits for the engine, so a program needs no `tf.ready()`.
import { registerAsDefault } from '../lib/register.js';
import { Store } from '../lib/store.js';
import { Crew } from '../lib/wasm/crew.js';
import { host, loadModule } from './host.mjs';

registerAsDefault(new Store(await new Crew(host, await loadModule()).instantiate()));
