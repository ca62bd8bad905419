// Each scenario throws. The arguments keep the compiler from knowing that.
import 'lib/cart.dart';
import 'lib/reviews.dart' deferred as reviews;

Future<void> main(List<String> arguments) async {
  final count = arguments.length;
  final scenarios = <String, Object? Function()>{
    'inlined': () => Cart([Item(count - 1)]).total + 1,
    'null': () => Cart([if (count == 0) null else Item(1)]).first + 1,
    'range': () => Cart([Item(1)])[count + 5],
    'closure': () => Cart([Item(count - 1)]).prices().toList(),
    'constructor': () => Cart.ofSize(count - 1),
    'extension': () => [Item(count - 1)].dearest,
    'mixin': () => Cart([Item(count - 1)]).describe(),
    'awaited': () => checkout(Cart([Item(count - 1)])),
    'stream': () => receipts(Cart([Item(count - 1)])).toList(),
    'deferred': () => reviews.loadLibrary().then((_) => reviews.stars(List.filled(count, 5))),
    'overflow': () => depth(count),
  };
  for (final MapEntry(key: name, value: scenario) in scenarios.entries) {
    try {
      print(await scenario());
    } catch (error, stack) {
      print('=== $name\n$error\n$stack');
    }
  }
}

int depth(int level) => depth(level + 1) + 1;
