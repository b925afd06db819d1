// PCL's OrganizedEdgeBase behind a C interface, so that one Python process can time it beside the detector.
#include <pcl/features/organized_edge_detection.h>
#include <pcl/point_types.h>

#include <chrono>
#include <cstdint>
#include <limits>

// Fills `labels` with PCL's edge flags. Returns the seconds in compute(); building the cloud is not counted.
extern "C" double organized_edges(const float* metres, int height, int width, float threshold, uint8_t* labels) {
  auto cloud = pcl::make_shared<pcl::PointCloud<pcl::PointXYZ>>(width, height);
  for (int i = 0; i < height * width; ++i) {
    const float z = metres[i] > 0 ? metres[i] : std::numeric_limits<float>::quiet_NaN();
    (*cloud)[i] = {(i % width - width / 2) * z / 525, (i / width - height / 2) * z / 525, z};
  }
  pcl::OrganizedEdgeBase<pcl::PointXYZ, pcl::Label> detector;
  detector.setInputCloud(cloud);
  detector.setDepthDisconThreshold(threshold);
  detector.setMaxSearchNeighbors(50);
  pcl::PointCloud<pcl::Label> result;
  std::vector<pcl::PointIndices> indices;
  const auto start = std::chrono::steady_clock::now();
  detector.compute(result, indices);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  for (int i = 0; i < height * width; ++i) labels[i] = result[i].label;
  return elapsed.count();
}
