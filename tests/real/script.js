// Overflows its stack and starts a worker. The argument `child` also starts a child, and `leak` forgets a descriptor.
const fs = require("fs"), { Worker } = require("worker_threads");
const asked = word => process.argv.includes(word);

try { (function deep() { deep(); })(); } catch (error) { console.log(error.name); }
if (asked("child")) console.log(require("child_process").execSync("echo child").toString().trim());
new Worker("require('fs').promises.readFile('/dev/null')", { eval: true }).on("exit", code => {
    if (asked("leak")) fs.openSync("/dev/zero");
    console.log(code);
});
