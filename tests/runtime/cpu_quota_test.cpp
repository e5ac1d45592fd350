#include "backend/cpu/host/cpu_quota.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/files.h"

namespace metalloid::test {
namespace {

class CpuQuota : public testing::Test {
 protected:
  void put(const std::string& path, const std::string& text) const {
    const std::filesystem::path file = root_ + path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  }

  void put_quota(const std::string& folder, int quota) const {
    put(folder + "/cpu.cfs_quota_us", std::to_string(quota));
    put(folder + "/cpu.cfs_period_us", "100000");
  }

  uint64_t cores() const {
    return backend::cpu::cores_in_quota(root_).value_or(0);
  }

 private:
  TemporaryDirectory folder_;
  std::string root_ = folder_.file("root");
};

TEST_F(CpuQuota, IsTheLeastOfTheOwnGroupAndThoseAboveIt) {
  put("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/slurm/job\n0::/");
  put_quota("/sys/fs/cgroup/cpu", -1);
  put_quota("/sys/fs/cgroup/cpu/other", 100000);
  EXPECT_EQ(cores(), 0U);
  put_quota("/sys/fs/cgroup/cpu/slurm/job", 250000);
  EXPECT_EQ(cores(), 3U);
  put_quota("/sys/fs/cgroup/cpu/slurm", 200000);
  EXPECT_EQ(cores(), 2U);
}

TEST_F(CpuQuota, IsFoundWhereAContainerMountsAPartOfTheTree) {
  put("/proc/self/cgroup", "4:cpuacct,cpu:/docker/a b/inner");
  put("/proc/self/mountinfo",
      "30 29 0:27 /docker/a\\040b /groups ro shared:9 - cgroup cgroup "
      "rw,cpuacct,cpu");
  put_quota("/groups", 800000);
  EXPECT_EQ(cores(), 8U);
  put_quota("/groups/inner", 50000);
  EXPECT_EQ(cores(), 1U);
}

TEST_F(CpuQuota, IsFoundInVersion2) {
  put("/proc/self/cgroup", "0::/user/app");
  put("/sys/fs/cgroup/user/app/cpu.max", "max 100000");
  EXPECT_EQ(cores(), 0U);
  put("/sys/fs/cgroup/user/cpu.max", "400000 100000");
  EXPECT_EQ(cores(), 4U);
}

}  // namespace
}  // namespace metalloid::test
