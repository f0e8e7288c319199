// Makes a server that would listen on every address take a free port on loopback, and print that port.

import { Server } from "node:net";
import { stdout } from "node:process";

const listen = Server.prototype.listen;

Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => stdout.write(`port ${this.address().port}\n`));
};
