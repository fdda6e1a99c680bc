"""OpenDRIVE, the road format of CARLA, esmini and SUMO."""
