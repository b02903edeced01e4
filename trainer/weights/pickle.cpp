#include "trainer/weights/pickle.h"

#include <fmt/format.h>

#include <cstring>
#include <unordered_map>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// Runs the binary opcodes of protocols 2 to 5, under their names in Python's `pickletools`.
class Pickle::Machine {
 public:
  Machine(Pickle& pickle, std::string_view& rest) : values_(pickle.values_), stack_(pickle.stack_), rest_(rest) {}

  void run() {
    for (uint64_t opcode = number(1); opcode != '.'; opcode = number(1)) {
      if (!push_constant(opcode) && !combine(opcode) && !bookkeeping(opcode)) {
        fail(fmt::format("its pickle has the opcode 0x{:02X}, which no file of tensors needs", opcode));
      }
    }
    std::ignore = top();
  }

 private:
  [[noreturn]] static void fail(const std::string& cause) { throw Error(Code::invalid_weights, cause); }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) fail("its pickle is truncated");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint64_t number(size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, bytes(size).data(), size);
    return value;
  }

  std::string_view line() {
    const std::string_view text = bytes(rest_.find('\n'));
    bytes(1);
    return text;
  }

  void push(Value value) {
    stack_.push_back(values_.size());
    values_.push_back(std::move(value));
  }

  [[nodiscard]] size_t top() const {
    if (stack_.empty()) fail("its pickle pops from an empty stack");
    return stack_.back();
  }

  std::vector<size_t> pop(size_t count) {
    if (count > stack_.size()) fail("its pickle pops from an empty stack");
    std::vector<size_t> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<size_t> pop_to_mark() {
    if (marks_.empty()) fail("its pickle has no MARK opcode where one is needed");
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  /// An integer wider than 64 bits is kept as bytes: only the legacy format's magic number is that wide.
  void push_signed(size_t size) {
    if (size == 0 || size > sizeof(int64_t)) {
      push({.kind = size == 0 ? Kind::integer : Kind::other, .text = bytes(size)});
      return;
    }
    const uint64_t sign = uint64_t{1} << ((8 * size) - 1);
    push({Kind::integer, static_cast<int64_t>((number(size) ^ sign) - sign)});
  }

  void extend_top(std::vector<size_t> Value::* list, const std::vector<size_t>& items) {
    std::vector<size_t>& target = values_[top()].*list;
    target.insert(target.end(), items.begin(), items.end());
  }

  // clang-format off
  bool push_constant(uint64_t opcode) {
    switch (opcode) {
      case 'N': push({}); break;                                                      // NONE
      case 0x88: case 0x89: push({Kind::integer, opcode == 0x88 ? 1 : 0}); break;     // NEWTRUE, NEWFALSE
      case 'K': push({Kind::integer, static_cast<int64_t>(number(1))}); break;        // BININT1
      case 'M': push({Kind::integer, static_cast<int64_t>(number(2))}); break;        // BININT2
      case 'J': push_signed(4); break;                                                // BININT
      case 0x8A: push_signed(number(1)); break;                                       // LONG1
      case 'G': push({.text = bytes(8)}); break;                                      // BINFLOAT
      case 'X': case 'T': case 'B': push({Kind::text, 0, bytes(number(4))}); break;   // BINUNICODE, -STRING, -BYTES
      case 0x8C: case 'U': case 'C': push({Kind::text, 0, bytes(number(1))}); break;  // Their short forms.
      case ')': case ']': push({Kind::sequence}); break;                              // EMPTY_TUPLE, EMPTY_LIST
      case '}': push({Kind::dictionary}); break;                                      // EMPTY_DICT
      default: return false;
    }
    return true;
  }

  bool combine(uint64_t opcode) {
    switch (opcode) {
      case 't': push({.kind = Kind::sequence, .items = pop_to_mark()}); break;        // TUPLE
      case 0x85: case 0x86: case 0x87:                                                // TUPLE1 to TUPLE3
        push({.kind = Kind::sequence, .items = pop(opcode - 0x84)}); break;
      case 'a': extend_top(&Value::items, pop(1)); break;                             // APPEND
      case 'e': extend_top(&Value::items, pop_to_mark()); break;                      // APPENDS
      case 's': extend_top(&Value::entries, pop(2)); break;                           // SETITEM
      case 'u': extend_top(&Value::entries, pop_to_mark()); break;                    // SETITEMS
      case 'R': case 0x81: push({.kind = Kind::call, .items = pop(2)}); break;        // REDUCE, NEWOBJ
      case 'Q': push({.kind = Kind::reference, .items = pop(1)}); break;              // BINPERSID
      case 'b': pop(1); break;                                                        // BUILD
      case 'c': case 0x93: push_global(opcode == 'c'); break;                         // GLOBAL, STACK_GLOBAL
      default: return false;
    }
    return true;
  }

  bool bookkeeping(uint64_t opcode) {
    switch (opcode) {
      case 0x80: bytes(1); break;                                                     // PROTO
      case 0x95: bytes(8); break;                                                     // FRAME
      case '(': marks_.push_back(stack_.size()); break;                               // MARK
      case 'q': case 'r': memo_[number(opcode == 'q' ? 1 : 4)] = top(); break;        // BINPUT, LONG_BINPUT
      case 0x94: memo_.emplace(memo_.size(), top()); break;                           // MEMOIZE
      case 'h': case 'j': push_from_memo(number(opcode == 'h' ? 1 : 4)); break;       // BINGET, LONG_BINGET
      default: return false;
    }
    return true;
  }
  // clang-format on

  /// GLOBAL has the module and the name inline, as two lines. STACK_GLOBAL has them on the stack.
  void push_global(bool is_inline) {
    const std::vector<size_t> names = pop(is_inline ? 0 : 2);
    const std::string_view module = is_inline ? line() : values_[names[0]].text;
    push({Kind::global, 0, is_inline ? line() : values_[names[1]].text, module});
  }

  void push_from_memo(uint64_t key) {
    if (!memo_.contains(key)) fail("its pickle reads a memo entry that it never stored");
    stack_.push_back(memo_.at(key));
  }

  std::vector<Value>& values_;
  std::vector<size_t>& stack_;
  std::string_view& rest_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, size_t> memo_;
};

Pickle::Pickle(std::string_view& bytes) { Machine(*this, bytes).run(); }

}  // namespace trainer
