"""Installing our programs: their settings file, their service files, and the managers that take those."""
