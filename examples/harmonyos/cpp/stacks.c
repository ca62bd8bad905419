/* A NAPI module with the two functions that ets/Stacks.ets calls. */
#include <napi/native_api.h>
#include <unstack/capture.h>

static napi_value install(napi_env env, napi_callback_info call) {
    char folder[1024] = "";
    size_t count = 1;
    napi_value argument, error = NULL;
    napi_get_cb_info(env, call, &count, &argument, NULL, NULL);
    napi_get_value_string_utf8(env, argument, folder, sizeof folder, NULL);
    napi_create_int32(env, unstack_crash_install(folder), &error);
    return error;
}

static napi_value here(napi_env env, napi_callback_info call) {
    uintptr_t pcs[64];
    char text[16384];
    napi_value stack = NULL;
    (void)call;
    unstack_format(pcs, unstack_capture(pcs, 64), text, sizeof text);
    napi_create_string_utf8(env, text, NAPI_AUTO_LENGTH, &stack);
    return stack;
}

static napi_value define_functions(napi_env env, napi_value exports) {
    const napi_property_descriptor functions[] = {{.utf8name = "install", .method = install},
                                                  {.utf8name = "here", .method = here}};
    napi_define_properties(env, exports, 2, functions);
    return exports;
}

__attribute__((constructor)) static void register_module(void) {
    static napi_module module = {.nm_version = 1, .nm_register_func = define_functions, .nm_modname = "shop"};
    napi_module_register(&module);
}
