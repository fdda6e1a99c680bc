"""Lidar, probes, cameras and the IMU. They read poses, and know of no vehicle."""
