// Clang fills in this class for a braced list, and knows it by its name.

namespace std {

template <class T>
class initializer_list {
 public:
  using value_type = T;

  constexpr initializer_list() : begin_(nullptr), size_(0) {}
  constexpr const T* begin() const { return begin_; }
  constexpr const T* end() const { return begin_ + size_; }
  constexpr size_t size() const { return size_; }

 private:
  const T* begin_;
  size_t size_;
};

}  // namespace std

namespace metal {
using std::initializer_list;
}  // namespace metal
