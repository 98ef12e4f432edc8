"""Not End-to-End (NETE): a predictor, then a refiner that trains on imperfect logits."""
