// Usage: throws MODE FOLDER. Installs the crash handler and lets an exception go uncaught.
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>
#include <unstack/capture.h>

namespace shop {
struct Tagged {
    virtual ~Tagged() = default;
    long tag = 7;
};

// std::exception is a virtual base, and not the first.
struct OutOfStock : Tagged, virtual std::exception {
    std::string item = "pears";
    const char *what() const noexcept override {
        return item.c_str();
    }
};
} // namespace shop

static std::terminate_handler displaced;

static void throw_text(const std::string &text) {
    throw std::runtime_error(text);
}

static void rethrow() {
    std::exception_ptr kept;
    try {
        throw_text("kept for later");
    } catch (...) {
        kept = std::current_exception();
    }
    std::rethrow_exception(kept);
}

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape): that is what is tested
    if (argc < 3 || unstack_crash_install(argv[2]) != 0)
        return 1;
    const std::string mode = argv[1];
    if (mode == "virtual")
        throw shop::OutOfStock();
    if (mode == "int")
        throw 7;
    if (mode == "text")
        throw "no cart";
    if (mode == "rethrown")
        rethrow();
    if (mode == "thread")
        std::thread(throw_text, "in a thread").join();
    if (mode == "none")
        std::terminate();
    if (mode == "caught") {
        try {
            throw_text("handled");
        } catch (...) {
            std::abort();
        }
    }
    if (mode == "reinstalled") {
        displaced = std::set_terminate([] { displaced(); });
        unstack_crash_install(argv[2]);
    }
    throw_text(argc > 3 ? argv[3] : "cart is empty");
}
