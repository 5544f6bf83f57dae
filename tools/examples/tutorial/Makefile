CFLAGS = -g
CXXFLAGS = -g

settings_test: settings_test.o settings.o
	$(CXX) -o $@ $^ -lgtest_main -lgtest -pthread
