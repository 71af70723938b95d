select max(total) as total from {{ ref('ranking') }}
