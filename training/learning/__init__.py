"""The torch machinery that models share: geometry, graphs, losses and the trainer."""
