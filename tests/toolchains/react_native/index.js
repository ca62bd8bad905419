// Each scenario throws. An at sign and its name mark each line that must be on its stack.
import { Cart, depth, pay, prices } from './src/Cart';
import { Receipt } from './src/Receipt';

const show = typeof print === 'function' ? print : console.log;

const scenarios = {
  property() {
    return new Cart([null]).total() + 1; // @property
  },
  constructor() {
    return new Cart(undefined); // @constructor
  },
  library() {
    return new Cart([{ cents: 0.5, count: 1 }]).label; // @library
  },
  generator() {
    return [...prices([null])]; // @generator
  },
  jsx() {
    return Receipt({ cart: new Cart([null]) }); // @jsx
  },
  subclass() {
    new Cart([]).remove(3); // @subclass
  },
  overflow() {
    return depth(0);
  },
  async awaited() {
    await pay(new Cart([]));
  },
};

async function main() {
  for (const name of Object.keys(scenarios)) {
    try {
      await scenarios[name]();
    } catch (error) {
      show(`=== ${name}\n${error.stack}`);
    }
  }
}

Error.stackTraceLimit = 50;
main();
