#include "compiler/cache/store.hpp"

#include "compiler/cache/record.hpp"
#include "platform/files.hpp"
#include "platform/std_path.hpp"
#include "platform/storage.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace cushim::detail {
namespace {

namespace fs = std::filesystem;
using Kind = platform::FileStamp::Kind;

constexpr std::string_view entry_suffix = ".cushim";
/// Writers hold this file's lock. It keeps the total size, so that a write need not list the folder.
constexpr std::string_view ledger_name = "cushim.usage";
/// The one file being written. A killed writer can leave no other behind.
constexpr std::string_view incoming_name = "cushim.incoming";

/// What a file takes on most disks.
std::uint64_t footprint(std::uint64_t size) {
    constexpr std::uint64_t block = 4096;
    return (size + block - 1) / block * block;
}

bool is_entry_name(std::string_view name) {
    constexpr std::size_t digits = 2 * sizeof(Digest);
    return name.find_first_not_of("0123456789abcdef") == digits && name.substr(digits) == entry_suffix;
}

bool remove_file(const std::string& path) {
    std::error_code error;
    return fs::remove(platform::as_path(path), error);
}

/// Gives up on a holder that is stopped or stuck, since a result is worth more than its entry.
bool wait_for_lock(platform::File& file) {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (!file.try_lock()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(500us);
    }
    return true;
}

/// The folder is this user's, so a ledger that another user left in it, or anything else in its place, can be replaced.
platform::File& open_ledger(std::optional<platform::File>& ledger, const std::string& path) {
    if (!ledger.emplace(path, platform::File::Private::update) && remove_file(path)) {
        ledger.emplace(path, platform::File::Private::update);
    }
    return *ledger;
}

bool is_full_folder(const std::string& path) {
    std::error_code error;
    return fs::is_directory(fs::symlink_status(platform::as_path(path), error)) &&
           !fs::is_empty(platform::as_path(path), error);
}

/// The total comes with the folder's own stamp, so it is void once anyone adds or removes a file without updating it.
std::string ledger_record(std::uint64_t total, const std::string& folder) {
    RecordWriter out;
    out.number(total).number(platform::file_stamp(folder).modified);
    return out.raw(view(digest(out.bytes()))).bytes();
}

std::optional<std::uint64_t> recorded_total(platform::File& ledger, const std::string& folder) {
    const std::string record = ledger.read_all(4096).value_or("");
    const std::uint64_t total = RecordReader{record}.number();
    return record.starts_with(ledger_record(total, folder)) ? std::optional{total} : std::nullopt;
}

/// Returns why it could not, or "".
std::string write_then_rename(const std::string& incoming, const std::string& target, std::string_view bytes) {
    remove_file(incoming);
    std::string problem;
    if (platform::File file{incoming, platform::File::Private::create}; file.write(bytes)) {
        file.touch();
    } else {
        problem = file.error();
    }
    if (problem.empty()) {
        if (platform::is_folder(target)) {
            remove_file(target);
        }
        std::error_code error;
        fs::rename(platform::as_path(incoming), platform::as_path(target), error);
        if (!error) {
            return "";
        }
        problem = error.message();
    }
    remove_file(incoming);
    return "cannot write " + target + ": " + problem;
}

} // namespace

std::string CacheStore::path(std::string_view name) const {
    return settings_.folder + '/' + std::string{name};
}

std::string CacheStore::path(const Digest& key) const {
    return path(to_hex(key).append(entry_suffix));
}

std::optional<std::string> CacheStore::load(const Digest& key) const {
    if (!platform::is_private_folder(settings_.folder)) {
        return std::nullopt;
    }
    remove_abandoned_file();
    platform::File file{path(key), platform::File::Private::read};
    auto bytes = file.read_all(settings_.max_bytes);
    if (bytes) {
        file.touch();
    }
    return bytes;
}

void CacheStore::remove_abandoned_file() const {
    if (platform::file_stamp(path(incoming_name)).kind == Kind::absent) {
        return;
    }
    if (platform::File ledger{path(ledger_name), platform::File::Private::update}; ledger && ledger.try_lock()) {
        remove_file(path(incoming_name));
    }
}

std::string CacheStore::obstacle() const {
    if (!settings_.enabled()) {
        return settings_.note;
    }
    std::string existing = settings_.folder;
    while (platform::file_stamp(existing).kind == Kind::absent && existing.find('/') != std::string::npos) {
        existing = std::string{platform::parent_of(existing)};
    }
    if (!platform::is_writable_folder(existing + '/')) {
        return existing + " is not a folder that this user can write in";
    }
    if (existing == settings_.folder && !platform::is_private_folder(existing)) {
        return existing + " belongs to another user, or everyone can write in it";
    }
    for (const std::string_view name : {ledger_name, incoming_name}) {
        if (is_full_folder(path(name))) {
            return path(name) + " is a folder, and in the way of the cache's own file: move it";
        }
    }
    std::error_code error;
    if (const fs::space_info space = fs::space(platform::as_path(existing + '/'), error);
        space.capacity > 0 && space.available == 0) {
        return "the disk that holds " + settings_.folder + " is full";
    }
    return "";
}

std::string CacheStore::save(const Digest& key, std::string_view bytes) const {
    const std::uint64_t wanted = footprint(bytes.size());
    if (wanted > settings_.max_bytes) {
        return "it is larger than CUSHIM_CACHE_MAX_MB";
    }
    if (!platform::is_private_folder(settings_.folder)) {
        platform::create_private_folder(settings_.folder);
        if (!platform::is_private_folder(settings_.folder)) {
            const std::string problem = obstacle();
            return problem.empty() ? "cannot create " + settings_.folder : problem;
        }
    }
    std::optional<platform::File> opened;
    platform::File& ledger = open_ledger(opened, path(ledger_name));
    if (!ledger) {
        return "cannot open " + path(ledger_name) + ": " + ledger.error();
    }
    if (!wait_for_lock(ledger)) {
        return "another process keeps " + path(ledger_name) + " locked";
    }

    // A replaced entry stays in the total until the next listing: counting too much is safe.
    const std::string target = path(key);
    std::optional<std::uint64_t> total = recorded_total(ledger, settings_.folder);
    if (!total || *total > settings_.max_bytes - wanted) {
        total = make_room(wanted, target);
    }
    // Void the ledger first, in case this process dies within the clock tick of the folder's last change.
    if (!ledger.write("changing")) {
        return "cannot write " + path(ledger_name) + ": " + ledger.error();
    }
    std::string problem = write_then_rename(path(incoming_name), target, bytes);
    static_cast<void>(ledger.write(ledger_record(*total + wanted, settings_.folder)));
    return problem;
}

void CacheStore::refresh(const Digest& key, std::string_view bytes) const {
    std::optional<platform::File> opened;
    platform::File& ledger = open_ledger(opened, path(ledger_name));
    if (!ledger || !ledger.try_lock()) {
        return;
    }
    const std::uint64_t old_size = footprint(platform::file_stamp(path(key)).size);
    const std::uint64_t growth = std::max(footprint(bytes.size()), old_size) - old_size;
    const std::optional<std::uint64_t> total = recorded_total(ledger, settings_.folder);
    if (old_size == 0 || (growth > 0 && (!total || *total + growth > settings_.max_bytes))) {
        return;
    }
    if (write_then_rename(path(incoming_name), path(key), bytes).empty() && total) {
        static_cast<void>(ledger.write(ledger_record(*total + growth, settings_.folder)));
    }
}

std::uint64_t CacheStore::make_room(std::uint64_t wanted, const std::string& replaced) const {
    std::vector<StoredFile> files = list();
    std::erase_if(files, [&](const StoredFile& file) { return file.path == replaced; });
    std::uint64_t total = 0;
    for (const StoredFile& file : files) {
        total += footprint(file.size);
    }
    if (total + wanted <= settings_.max_bytes) {
        return total;
    }

    // Free a sixteenth more than is needed, so that a full cache is not listed on every write.
    const std::uint64_t goal = settings_.max_bytes - settings_.max_bytes / 16;
    std::sort(files.begin(), files.end(),
              [](const StoredFile& a, const StoredFile& b) { return a.last_used < b.last_used; });
    for (auto file = files.begin(); file != files.end() && total + wanted > goal; ++file) {
        if (remove_file(file->path)) {
            total -= footprint(file->size);
        }
    }
    return total;
}

std::vector<CacheStore::StoredFile> CacheStore::list() const {
    std::vector<StoredFile> files;
    std::error_code error;
    for (fs::directory_iterator item{platform::as_path(settings_.folder), error}, end; !error && item != end;
         item.increment(error)) {
        const std::string name = platform::as_text(item->path().filename());
        if (std::error_code ignored; !is_entry_name(name) || item->is_symlink(ignored)) {
            continue;
        }
        if (const auto stamp = platform::file_stamp(path(name)); stamp.kind == Kind::file) {
            files.push_back({path(name), stamp.size, stamp.modified});
        }
    }
    return files;
}

std::uint64_t CacheStore::clear() const {
    if (!platform::is_private_folder(settings_.folder)) {
        return 0;
    }
    remove_abandoned_file();
    std::uint64_t count = 0;
    for (const StoredFile& file : list()) {
        count += remove_file(file.path) ? 1U : 0U;
    }
    return count;
}

} // namespace cushim::detail
