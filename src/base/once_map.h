#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "base/fork_safe_mutex.h"

namespace metalloid {

/// A few values, each made once, when its key is first asked for. Finding one
/// takes no lock, and making one holds up only those who want the same key. It
/// is safe across threads and forks. Values never move.
template <class Key, class Value>
class OnceMap {
 public:
  OnceMap() = default;
  OnceMap(const OnceMap&) = delete;
  OnceMap& operator=(const OnceMap&) = delete;
  ~OnceMap() {
    for (Node* node = head_.load(); node != nullptr;) {
      delete node->value.load();
      delete std::exchange(node, node->next);
    }
  }

  /// If `make` throws, the next caller tries again.
  template <class Make>
  Value& get(const Key& key, const Make& make) {
    Node& node = node_for(key);
    if (Value* value = node.value.load(std::memory_order_acquire)) {
      return *value;
    }
    const std::lock_guard lock(node.mutex);
    if (node.value.load() == nullptr) {
      node.value.store(new Value(make()));
    }
    return *node.value.load();
  }

  /// Null if it has not been made yet.
  Value* find(const Key& key) const {
    const Node* node = find_node(key);
    return node != nullptr ? node->value.load() : nullptr;
  }

 private:
  struct Node {
    Key key;
    Node* next = nullptr;
    std::atomic<Value*> value = nullptr;
    ForkSafeMutex mutex;
  };

  Node* find_node(const Key& key) const {
    Node* node = head_.load(std::memory_order_acquire);
    while (node != nullptr && !(node->key == key)) {
      node = node->next;
    }
    return node;
  }

  Node& node_for(const Key& key) {
    if (Node* node = find_node(key)) {
      return *node;
    }
    const std::lock_guard lock(mutex_);
    if (Node* node = find_node(key)) {
      return *node;
    }
    head_.store(new Node{key, head_.load()});
    return *head_.load();
  }

  std::atomic<Node*> head_ = nullptr;
  ForkSafeMutex mutex_;
};

}  // namespace metalloid
