// The shop in ArkTS, with the same bug: nothing checks that an item is on the price list.
interface Price {
  cents: number
}

const priceList: Record<string, Price> = { 'tea': { cents: 450 } }

function cost(item: string, count: number): number {
  return priceList[item].cents * count
}

export class Cart {
  total: number = 0

  add(item: string): void {
    this.total += cost(item, 1)
  }
}
