void solve(void);

int main(void) {
    solve();
    return 0;
}
