<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with a shared-memory segment that holds whole images. The node and the player use it by themselves.
     For a camera's driver: export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="occlusion_ros" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
  <!-- A stock publisher loses part of nearly every image; asking for it at once brings it before the next frame. -->
  <data_reader profile_name="prompt_repair" is_default_profile="true">
    <times>
      <heartbeatResponseDelay>
        <sec>0</sec>
        <nanosec>0</nanosec>
      </heartbeatResponseDelay>
    </times>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </data_reader>
</profiles>
