"""Where work runs: processes, spools, connections and logs."""
