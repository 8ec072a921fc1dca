"""The parts that the explorer's Problem and Answer views share."""
