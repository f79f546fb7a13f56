"""Jobs in, futures out: in this process, in local workers or on Ray Tune. It knows no statistics."""
