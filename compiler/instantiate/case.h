// A value for each input of a spec.
#pragma once

#include <forward_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc {

// Copies share the storage that lists, records, text and symbols point into.
class Case {
 public:
  // Every input takes its default, and every address that has none is a symbol of its own name.
  explicit Case(const Spec& spec);

  // In the order of Spec::inputs. Kind::kNone stands for the default, here and in a record.
  std::vector<Value> inputs;

  Value MakeList(std::vector<Value> items) { return Keep(Kind::kList, std::move(items)); }
  Value MakeRecord(std::vector<Value> fields) { return Keep(Kind::kRecord, std::move(fields)); }
  Value MakeText(std::string text) {
    return Value::Of(&storage_->texts.emplace_front(std::move(text)));
  }
  // An address that is not known yet: it becomes a relocation.
  Value MakeSymbol(std::string name);

  const std::string& SymbolName(uint32_t symbol) const { return storage_->symbols[symbol - 1]; }
  // They are numbered from 1.
  size_t symbol_count() const { return storage_->symbols.size(); }

 private:
  // Values point at the texts, and at the elements of the inner vectors. Neither ever moves.
  struct Storage {
    std::vector<std::vector<Value>> items;
    std::forward_list<std::string> texts;
    std::vector<std::string> symbols;
  };

  Value Keep(Kind kind, std::vector<Value> items) {
    return Value::Of(kind, storage_->items.emplace_back(std::move(items)));
  }

  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
};

// The input that --hooks fills: the first list of records with a field spelled "KIND". Or kNoIndex.
uint32_t FindHooksInput(const Spec& spec);

}  // namespace trampc
