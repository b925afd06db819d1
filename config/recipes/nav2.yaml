# Not run: checked against the parameters of Nav2's obstacle layer. Merge it into your own costmap's.
# The edge points add to a full cloud and never replace it: a flat wall has no edges.
local_costmap:
  local_costmap:
    ros__parameters:
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: cloud edges
        cloud:
          topic: /occlusion/cloud  # depth_image_proc's, from depth_filtered: see docs/recipes.md
          data_type: PointCloud2
          min_obstacle_height: 0.05
          max_obstacle_height: 2.0  # The default is 0, which drops every point.
          marking: true
          clearing: true
        edges:
          topic: /occlusion/points
          data_type: PointCloud2
          min_obstacle_height: 0.05
          max_obstacle_height: 2.0
          marking: true
          clearing: false
