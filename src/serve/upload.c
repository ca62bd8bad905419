/* POST /api/symbols */
#include "formats/json/writer.h"
#include "platform/paths.h"
#include "serve/inflated_size.h"
#include "serve/request.h"
#include "serve/upload_folder.h"
#include "symbols/import/add.h"

enum { MAX_REMARKS = 100 };

struct upload {
    struct upload_folder folder;
    struct slice path;
    bool is_open;
    int stream;

    struct buffer releases, remarks; /* the items of JSON arrays */
    size_t remark_count;
    bool is_change;
    struct slice first_fault;
};

static struct slice hide_paths(struct request *request, const char *message) {
    struct buffer half = {0}, whole = {0};
    add_hiding_folder(&half, slice_of(message), request->upload->folder.inner, "the upload");
    add_hiding_folder(&whole, arena_take(&request->arena, &half), request->server->store.root, STORE_NAME);
    return arena_take(&request->arena, &whole);
}

static bool refuse_upload(struct request *request, struct unstack_error *error) {
    error_set(error, error->code, "%.*s", SLICE_ARG(hide_paths(request, error->message)));
    return refuse_for(request, error);
}

static bool create_file(struct upload *upload, struct arena *arena, struct slice name, struct unstack_error *error) {
    struct buffer path = {0};
    if (!upload_folder_make(&upload->folder, arena, error))
        return false;
    buffer_printf(&path, "%s/", upload->folder.inner.data);
    buffer_add_file_name(&path, name);
    upload->path = arena_take(arena, &path);
    upload->is_open = arena->failed ? fail_no_memory(error) : stream_create(upload->path.data, &upload->stream, error);
    return upload->is_open;
}

bool upload_begin(struct request *request) {
    struct slice name = path_name(request_parameter(request, "name"));
    struct unstack_error error;
    if (!name.size)
        return refuse(request, MHD_HTTP_BAD_REQUEST, "name the file, as in /api/symbols?name=libshop.so");
    if (slice_starts(request_header(request, "Content-Type"), "multipart/"))
        return refuse(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                      "send the file itself as the body, not a form; with curl, use --data-binary @FILE");
    request->upload = ARENA_NEW(&request->arena, struct upload, 1);
    if (!request->upload)
        return refuse(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    return create_file(request->upload, &request->arena, name, &error) || refuse_upload(request, &error);
}

bool upload_allows(struct request *request, uint64_t bytes) {
    uint64_t limit = request->server->settings->limits.upload_bytes;
    return bytes <= limit || refuse_size(request, "the file", limit, "--max-upload");
}

bool upload_take(struct request *request, struct slice part) {
    struct unstack_error error;
    return stream_write(request->upload->stream, request->upload->path.data, part, &error) ||
           refuse_upload(request, &error);
}

static bool check_inflated_size(struct request *request) {
    uint64_t limit = request->server->settings->limits.inflated_upload_bytes;
    struct mapped_file file;
    struct unstack_error error;
    if (!file_map(request->upload->path.data, &file, &error))
        return refuse_upload(request, &error);
    bool is_within = inflates_within(file.bytes, limit);
    file_unmap(&file);
    return is_within || refuse_size(request, "what the file inflates to", limit, "--max-inflated-upload");
}

static void note_release(void *request, const struct release *release, bool is_change, uint64_t bytes) {
    struct upload *upload = ((struct request *)request)->upload;
    (void)bytes;
    upload->is_change |= is_change;
    release_write(release, store_library_detail, &upload->releases);
}

static void note_remark(void *request, const char *message, bool is_fault) {
    struct upload *upload = ((struct request *)request)->upload;
    if (is_fault && !upload->first_fault.size)
        upload->first_fault = hide_paths(request, message);
    if (upload->remark_count++ < MAX_REMARKS)
        json_string(&upload->remarks, NULL, hide_paths(request, message));
}

static void add_array(struct buffer *out, const char *name, const struct buffer *items) {
    json_open(out, name, '[');
    buffer_add(out, buffer_slice(items));
    json_close(out, ']');
    out->failed |= items->failed;
}

static void write_outcome(struct upload *upload, struct reply *reply, struct arena *arena) {
    if (upload->remark_count > MAX_REMARKS)
        json_string(&upload->remarks, NULL,
                    arena_printf(arena, "%zu more remarks are left out", upload->remark_count - MAX_REMARKS));
    reply->status = upload->is_change ? MHD_HTTP_CREATED : MHD_HTTP_OK;
    json_open(&reply->body, NULL, '{');
    /* Like `store add`, keep the good files and still fail, so that a pipeline notices. */
    if (upload->first_fault.size) {
        reply->status = MHD_HTTP_UNPROCESSABLE_CONTENT;
        json_string(&reply->body, "error", upload->first_fault);
    }
    json_bool(&reply->body, "changed", upload->is_change);
    add_array(&reply->body, "releases", &upload->releases);
    add_array(&reply->body, "remarks", &upload->remarks);
    buffer_add_text(&reply->body, "}\n");
}

static void add_to_store(struct request *request) {
    struct upload *upload = request->upload;
    struct store_addition addition = {
        .paths = &upload->path.data,
        .path_count = 1,
        .app = {.package = request_parameter(request, "package"), .version = request_parameter(request, "release")},
        .is_confined = true};
    struct unstack_error error;
    if (store_add(request->server->store.root.data, &addition,
                  (struct store_listener){note_release, note_remark, request}, &error))
        write_outcome(upload, &request->reply, &request->arena);
    else if (error.code == UNSTACK_INVALID && upload->first_fault.size) /* which tells why nothing was found */
        request_set_error(request, MHD_HTTP_UNPROCESSABLE_CONTENT, "%s", upload->first_fault.data);
    else
        refuse_upload(request, &error);
}

void upload_answer(struct request *request) {
    lock_acquire(&request->server->upload_lock);
    if (check_inflated_size(request))
        add_to_store(request);
    memory_trim();
    lock_release(&request->server->upload_lock);
}

void upload_end(struct request *request) {
    struct upload *upload = request->upload;
    struct unstack_error error;
    if (!upload)
        return;
    if (upload->is_open)
        stream_close(upload->stream);
    if (!upload_folder_remove(&upload->folder, upload->path, &error))
        request->server->settings->remark(error.message);
    buffer_free(&upload->releases);
    buffer_free(&upload->remarks);
    request->upload = NULL;
}
