// node wasi.mjs any|fused|unfused MODULE [ARG...]
// Runs a wasm32-wasip1 program with the ACTKERN_* variables, after checking how the engine computes relaxed_madd.
import { readFileSync } from 'node:fs';
import { WASI } from 'node:wasi';

function relaxedMaddKind() {
  const F32 = 0x7d;
  const sized = (...bytes) => [bytes.length, ...bytes];
  const splatParameter = (index) => [0x20, index, 0xfd, 0x13];
  const relaxedMadd = [0xfd, 0x85, 0x02];
  const returnFirstLane = [0xfd, 0x1f, 0, 0x0b];
  const module = new WebAssembly.Module(Uint8Array.from([
    0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0, // magic number and version
    1, ...sized(1, 0x60, ...sized(F32, F32, F32), ...sized(F32)), // types
    3, ...sized(1, 0), // functions
    7, ...sized(1, ...sized(...Buffer.from('madd')), 0, 0), // exports
    10, ...sized(1, ...sized(0, ...[0, 1, 2].flatMap(splatParameter), ...relaxedMadd, ...returnFirstLane)), // code
  ]));
  // The square's last term, 2^-24, survives only if the product is not rounded.
  const residue = new WebAssembly.Instance(module).exports.madd(1 + 2 ** -12, 1 + 2 ** -12, -(1 + 2 ** -11));
  return { [2 ** -24]: 'fused', 0: 'unfused' }[residue] ?? 'wrong';
}

const [wanted, ...args] = process.argv.slice(2);
if (wanted !== 'any' && relaxedMaddKind() !== wanted) {
  console.error(`error: this run needs relaxed_madd to be ${wanted}, but here it is ${relaxedMaddKind()}`);
  process.exit(1);
}

const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('ACTKERN_')));
const wasi = new WASI({ version: 'preview1', args, env, returnOnExit: true });
const module = await WebAssembly.compile(readFileSync(args[0]));
// The standard library's thread code refers to functions that an older wasi-libc does not define.
const notSupported = () => 58;
const threadCalls = WebAssembly.Module.imports(module).filter(({ name }) => name.startsWith('pthread_'));
const stubs = Object.fromEntries(threadCalls.map(({ name }) => [name, notSupported]));
const instance = await WebAssembly.instantiate(module, { ...wasi.getImportObject(), env: stubs });
process.exitCode = wasi.start(instance);
