name: calendar
