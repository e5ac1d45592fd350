// Empty, so that a file with Metal 4 tensors still serves its other kernels.
// A kernel that reaches `mpp` is refused by name.
