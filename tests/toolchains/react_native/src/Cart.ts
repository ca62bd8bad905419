import { format } from 'money';

export interface Item {
  cents: number;
  count: number;
}

function priceOf(item: Item): number {
  return item.cents * item.count; // @property @generator @jsx
}

class CartError extends Error {}

export class Cart {
  private items: Item[];

  constructor(items: Item[]) {
    this.items = items.slice(); // @constructor
  }

  total(): number {
    return this.items
      .map((item) => priceOf(item)) // @property @jsx
      .reduce((sum, price) => sum + price, 0);
  }

  remove(index: number): void {
    throw new CartError(`no item ${index}`); // @subclass
  }

  get label(): string {
    return '合计 🛒 ' + format(this.total()); // @library
  }
}

export function* prices(items: Item[]) {
  for (const item of items) {
    yield priceOf(item); // @generator
  }
}

export function depth(level: number): number {
  return depth(level + 1) + 1; // @overflow
}

export async function pay(cart: Cart): Promise<void> {
  await Promise.resolve();
  if (cart.total() === 0) {
    throw new RangeError('nothing to pay'); // @awaited
  }
}
