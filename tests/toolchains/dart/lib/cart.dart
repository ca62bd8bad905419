class Item {
  final int cents;
  Item(this.cents);

  @pragma('vm:prefer-inline')
  int get price => _checked(cents) * 2;
}

@pragma('vm:prefer-inline')
int _checked(int cents) {
  if (cents < 0) throw StateError('a negative price');
  return cents;
}

mixin Described {
  int get total;

  @pragma('vm:never-inline')
  String describe() => 'total: $total';
}

class Cart with Described {
  final List<Item?> items;
  Cart(this.items);

  @pragma('vm:never-inline')
  Cart.ofSize(int size) : items = List.filled(_checked(size), null);

  @override
  @pragma('vm:never-inline')
  int get total {
    var sum = 0;
    for (final item in items) {
      sum += item!.price;
    }
    return sum;
  }

  @pragma('vm:never-inline')
  int get first => items.first!.price;

  @pragma('vm:never-inline')
  Item? operator [](int index) => items[index];

  Iterable<int> prices() => items.map((item) => item!.price);
}

extension Comparing on List<Item> {
  @pragma('vm:never-inline')
  int get dearest => fold(0, (most, item) => item.price > most ? item.price : most);
}

Future<int> _charge(Cart cart) async {
  await Future<void>.delayed(Duration.zero);
  return cart.total;
}

Future<int> checkout(Cart cart) async {
  final charged = await _charge(cart);
  return charged + 1;
}

Stream<int> receipts(Cart cart) async* {
  yield await checkout(cart);
}
