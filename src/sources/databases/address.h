// A database server's URL, and the operator's list of the servers that sources may reach.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace lakana::sources {

inline constexpr const char* kHostsSetting = "LAKANA_SOURCES__HOSTS";

// No error about an address quotes its password, or any part that a typo could make of one.
struct Address {
  enum class System : std::uint8_t { kPostgres, kMysql };

  System system = System::kPostgres;
  std::string user;
  std::string password;
  std::string host;  // A path, if it is a Unix socket.
  int port = 0;
  std::string database;
  std::map<std::string, std::string> options;
  // The names of the options after `password`, which are parts of it if it has a bare `&`.
  std::vector<std::string> after_password;
  // If true, the connection must use none of the worker's own credentials, files or variables.
  bool is_restricted = false;

  // Throws kInvalid. `secret` is the name of the secret that holds the URL.
  static Address Parse(std::string_view url, const std::string& secret);

  // `host:port`, as the operator lists it.
  std::string Endpoint() const;
  // Sets `is_restricted` if the worker is confined or `hosts` isn't empty, and then throws
  // kForbidden unless `hosts` lists the address.
  void Restrict(const std::string& hosts, bool is_confined);
  // Throws kInvalid for any other option.
  void AllowOnly(std::initializer_list<std::string_view> names) const;
  Millis ConnectTimeout() const;
};

}  // namespace lakana::sources
