from rlx.drawing.policy import DrawnPolicy

Portrait = DrawnPolicy
