// A program that reaches Cubelet only through the shared object.
int square_on_device(int number);

int main() { return square_on_device(12) == 144 ? 0 : 1; }
