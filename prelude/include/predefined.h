#define __METAL__ 1
