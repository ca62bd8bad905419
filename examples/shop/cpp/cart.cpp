// The app's library. It has a bug: nothing checks that an item is on the price list.
#include <cstring>

namespace shop {

struct Price {
    const char *item;
    long cents;
};

static const Price price_list[] = {{"tea", 450}, {"scone", 320}};

const Price *find_price(const char *item) {
    for (const Price &price : price_list)
        if (std::strcmp(price.item, item) == 0)
            return &price;
    return nullptr;
}

static inline long cost(const Price *price, int count) {
    return price->cents * count;
}

class Cart {
  public:
    void add(const char *item, int count);
    long total = 0;
};

void Cart::add(const char *item, int count) {
    total += cost(find_price(item), count);
}

} // namespace shop

extern "C" long shop_checkout(const char *const *items, int count) {
    shop::Cart cart;
    for (int i = 0; i < count; i++)
        cart.add(items[i], 1);
    return cart.total;
}
