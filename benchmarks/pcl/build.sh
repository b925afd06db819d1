#!/usr/bin/env bash
# Builds the PCL peer into the user's cache, where `occlusion bench` and `occlusion evaluate` look for it.
# Needs g++ and libpcl-dev. Do not add -march=native: it crashes against the prebuilt library.
set -euo pipefail
cache=${XDG_CACHE_HOME:-$HOME/.cache}/occlusion_ros
mkdir -p "$cache"
g++ -O3 -DNDEBUG -std=c++17 -shared -fPIC "$(dirname "$0")/pcl_edges.cpp" -o "$cache/libpcl_edges.so" \
    -I/usr/include/eigen3 -I"$(ls -d /usr/include/pcl-* | tail -n 1)" -lpcl_features -lpcl_common
echo "Built $cache/libpcl_edges.so"
