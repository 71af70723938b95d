#include <cstdio>

#include "base/install.h"

int main() { std::puts(std::string(lakana::Version()).c_str()); }
