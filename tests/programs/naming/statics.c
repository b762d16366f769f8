/* With an argument it calls one of the two, as a rank of a coupled model would. */
void ocean(void), ice(void);

int main(int count, char **words) {
    if (count == 1 || words[1][0] == 'o') ocean();
    if (count == 1 || words[1][0] == 'i') ice(), ice();
    return 0;
}
