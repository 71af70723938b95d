select new.sku, old.price, new.price
from {{ ref('catalog') }} new join {{ ref('catalog', v=1) }} old using (sku)
