"""Recording the layers of any PyTorch model, so that an example's row does not depend on its batch.

Nothing here goes by a model's family. What shapes and names leave open is settled by running the model:

- `loaders` and `joined` turn what a loader gives into a `Batch`, which knows its examples;
- `padding` finds which positions are real, and `sequences` which inputs have those positions;
- `survey` finds each layer's `Layout`, from how its shape follows the examples and the sequences;
- `ways` compares a batch with some of its examples alone and unpadded, and finds a way to run it that agrees;
- `recorder` collects the rows, and `extraction` is the function that users call.
"""
