"""What a study is: its settings and its plan. Nothing here needs PyTorch."""
