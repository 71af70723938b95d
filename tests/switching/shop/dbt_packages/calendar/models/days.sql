select day::date as day, name
from range(date '2024-01-01', date '2024-01-08', interval 1 day) t(day)
left join {{ ref('holidays') }} h on h.date = day
